DEBUG = True
ROOT_URLCONF = "urls"
SECRET_KEY = "for-tests-only"
