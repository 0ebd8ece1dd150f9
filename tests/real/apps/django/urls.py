import random

from django.http import JsonResponse
from django.urls import include, path


def health(request):
    return JsonResponse({"load": random.random()})


urlpatterns = [path("api/health", health), path("api/", include("users"))]
