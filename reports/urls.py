from django.urls import path

from reports import views

urlpatterns = [
    path("report/", views.report_page, name="report"),
    path("incidents/<id_>/metrics/", views.metrics, name="incident-metrics"),
    path("incidents/<id_>/postmortem/", views.postmortem_page, name="postmortem"),
    path("api/v1/incidents/<id_>/timeline/", views.timeline_api),
    path("api/v1/incidents/<id_>/postmortem/", views.postmortem_api),
]
