from django.urls import path

from approvals import api, views

urlpatterns = [
    path("approvals/", views.inbox, name="proposals"),
    path("approvals/new/<action>/", views.propose, name="propose"),
    path("approvals/<int:pk>/", views.detail, name="proposal"),
    path("api/v1/proposals/", api.proposals),
    path("api/v1/proposals/<int:pk>/", api.proposal),
    path("api/v1/proposals/<int:pk>/approve/", api.approve),
    path("api/v1/proposals/<int:pk>/reject/", api.reject),
    path("api/v1/proposals/<int:pk>/withdraw/", api.withdraw),
    path("api/v1/proposals/<int:pk>/settle/", api.settle),
]
