import time
import uuid

from django.http import JsonResponse
from django.urls import path


def users(request):
    return JsonResponse([{"id": uuid.uuid4(), "seen": time.time(), "role": "admin"}], safe=False)


urlpatterns = [path("users", users)]
