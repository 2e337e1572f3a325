from django.urls import path

from reports import views

urlpatterns = [
    path("report/", views.report_page, name="report"),
    path("incidents/<id_>/metrics/", views.metrics, name="incident-metrics"),
    path("incidents/<id_>/postmortem/", views.postmortem_page, name="postmortem"),
    path("incidents/<id_>/postmortem/read/", views.postmortem_read, name="postmortem-read"),
    path("incidents/<id_>/postmortem/edit/", views.postmortem_edit, name="postmortem-edit"),
    path("incidents/<id_>/updates/", views.post_update, name="incident-update"),
    path("handover/", views.handover_page, name="handover"),
    path("api/v1/incidents/<id_>/timeline/", views.timeline_api),
    path("api/v1/incidents/<id_>/postmortem/", views.postmortem_api),
]
