from django.urls import path

from approvals import api, views
from approvals.freezes import views as freezes

urlpatterns = [
    path("approvals/", views.proposal_list, name="proposals"),
    path("approvals/new/<action>/", views.propose, name="propose"),
    path("approvals/<int:pk>/", views.detail, name="proposal"),
    path("approvals/freezes/", freezes.freezes, name="freezes"),
    path("approvals/freezes/<int:pk>/lift/", freezes.lift, name="lift"),
    path("approvals/banners/", freezes.banners, name="banners"),
    path("api/v1/proposals/", api.proposals),
    path("api/v1/proposals/<int:pk>/", api.proposal),
    path("api/v1/proposals/<int:pk>/approve/", api.approve),
    path("api/v1/proposals/<int:pk>/reject/", api.reject),
    path("api/v1/proposals/<int:pk>/confirm/", api.confirm),
    path("api/v1/proposals/<int:pk>/withdraw/", api.withdraw),
    path("api/v1/proposals/<int:pk>/stop/", api.stop),
    path("api/v1/proposals/<int:pk>/settle/", api.settle),
    path("api/v1/proposals/<int:pk>/afresh/", api.afresh),
    path("api/v1/proposals/<int:pk>/break-glass/", api.break_glass),
    path("api/v1/proposals/<int:pk>/review/", api.review),
    path("api/v1/freezes/", api.freezes),
    path("api/v1/freezes/<int:pk>/lift/", api.lift),
]
