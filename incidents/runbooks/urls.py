from django.urls import path

from incidents.runbooks import api, views

urlpatterns = [
    path("runbooks/", views.runbook_list, name="runbooks"),
    path("runbooks/<path:slug>/", views.runbook_detail, name="runbook"),
    path("api/v1/runbooks/", api.runbooks),
    path("api/v1/runbooks/<path:slug>/", api.runbook),
]
