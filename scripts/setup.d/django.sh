# A real application with a login: Django's admin.
pypi django 'django>=5.2,<5.3'
