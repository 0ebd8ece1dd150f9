import time
import uuid

from fastapi import APIRouter

router = APIRouter(prefix="/users")


@router.get("")
def users():
    return [{"id": uuid.uuid4(), "seen": time.time(), "role": "admin"}]
