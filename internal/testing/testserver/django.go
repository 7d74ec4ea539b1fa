package testserver

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// djangoProject is a whole project: the admin site with its usual middleware.
const djangoProject = `
import os, sys
import django
from django.conf import settings
from django.core.management import call_command

folder, address, password, groups = sys.argv[1:]
settings.configure(
    SECRET_KEY="for tests", ALLOWED_HOSTS=["127.0.0.1"], ROOT_URLCONF=__name__, STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.path.join(folder, "db")}},
    INSTALLED_APPS=["django.contrib." + app for app in ("admin", "auth", "contenttypes", "sessions", "messages")],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True, "OPTIONS": {"context_processors": [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    ]}}],
)
django.setup()

from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.urls import path

urlpatterns = [path("admin/", admin.site.urls)]
call_command("migrate", verbosity=0)
User.objects.create_superuser("admin", password=password)
Group.objects.bulk_create(Group(name=f"group {i:03}") for i in range(int(groups)))
call_command("runserver", address, use_reloader=False)
`

// Django starts Django's admin site and returns its URL. The user "admin" has the
// password, and /admin/auth/group/ lists so many groups, 100 to a page.
func Django(t testing.TB, password string, groups int) string {
	t.Helper()
	python := Find(t, filepath.Join(ToolsDir(), "django", "bin", "python"))
	dir, addr := Dir(t), FreeAddr(t)
	project := filepath.Join(dir, "project.py")
	if err := os.WriteFile(project, []byte(djangoProject), 0o644); err != nil {
		t.Fatal(err)
	}
	server := &Process{Command: []string{python, project, dir, addr, password, strconv.Itoa(groups)}, Addr: addr}
	server.Start(t)
	return "http://" + addr
}
