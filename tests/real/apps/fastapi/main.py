import random

import users
import uvicorn
from fastapi import FastAPI

app = FastAPI()
app.include_router(users.router, prefix="/api")


@app.get("/api/health")
def health():
    return {"load": random.random()}


if __name__ == "__main__":
    uvicorn.run(app, port=39999)
