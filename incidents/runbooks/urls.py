from django.urls import path

from incidents.runbooks import views

urlpatterns = [
    path("runbooks/", views.runbook_list, name="runbooks"),
    path("runbooks/<path:slug>/", views.runbook_detail, name="runbook"),
]
