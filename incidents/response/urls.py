from django.urls import path

from incidents.response import api, views

urlpatterns = [
    path("incidents/<id_>/acknowledge/", views.acknowledge, name="incident-acknowledge"),
    path("incidents/<id_>/assign/", views.assign, name="incident-assign"),
    path("incidents/<id_>/merge/", views.merge, name="incident-merge"),
    path("incidents/<id_>/unmerge/", views.unmerge, name="incident-unmerge"),
    path("incidents/<id_>/resolve/", views.resolve, name="incident-resolve"),
    path("incidents/<id_>/followups/", views.add_follow_up, name="incident-follow-up"),
    path("followups/", views.open_follow_ups, name="follow-ups"),
    path("followups/<int:pk>/", views.change_follow_up, name="follow-up"),
    path("handover/mine/", views.hand_over, name="hand-over"),
    path("api/v1/incidents/<id_>/acknowledge/", api.acknowledge),
    path("api/v1/incidents/<id_>/assign/", api.assign),
    path("api/v1/incidents/<id_>/merge/", api.merge),
    path("api/v1/incidents/<id_>/unmerge/", api.unmerge),
    path("api/v1/incidents/<id_>/resolve/", api.resolve),
    path("api/v1/incidents/<id_>/updates/", api.updates),
    path("api/v1/incidents/<id_>/followups/", api.follow_ups),
    path("api/v1/followups/", api.open_follow_ups),
    path("api/v1/followups/<int:pk>/", api.follow_up),
]
