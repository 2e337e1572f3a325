from django import template

from audit import people

register = template.Library()
register.filter(people.display_name)
