from django.urls import include, path

from incidents import api, views
from incidents.alerts import views as alerts
from incidents.alerts import webhooks
from incidents.changes import api as changes
from incidents.notes import views as notes

urlpatterns = [
    path("services/", views.service_list, name="services"),
    path("services/<name>/", views.service_detail, name="service"),
    path("incidents/", views.incident_list, name="incidents"),
    path("incidents/new/", views.incident_open, name="incident-open"),
    path("incidents/<id_>/", views.incident_detail, name="incident"),
    path("incidents/<id_>/edit/", views.incident_edit, name="incident-edit"),
    path("incidents/<id_>/notes/", notes.add, name="incident-note"),
    path("watchdogs/forget/", alerts.forget_watchdogs, name="forget-watchdogs"),
    path("api/v1/services/", api.services),
    path("api/v1/services/<name>/", api.service),
    path("api/v1/incidents/", api.incidents),
    path("api/v1/incidents/<id_>/", api.incident),
    path("api/v1/incidents/<id_>/notes/", notes.api),
    path("api/v1/incidents/<id_>/alerts/", api.alerts),
    *(path(f"api/v1/alerts/{source}/", webhooks.receive, {"source": source}) for source in webhooks.FORMATS),
    path("api/v1/changes/", changes.changes),
    path("", include("incidents.response.urls")),
    path("", include("incidents.runbooks.urls")),
]
