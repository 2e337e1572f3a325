from django.template.loader import render_to_string

from tests.support import factories


def reader(person):
    """Calls a read through the API. A result comes with `card`, the HTML that shows it."""
    api = factories.api(person)

    def read(tool, **arguments):
        answer = api.post(f"/api/v1/tools/{tool}/", arguments).json()
        if "result" not in answer:
            return answer
        card = render_to_string("evidence/body.html", {"tool": tool, "arguments": arguments, **answer})
        return {**answer["result"], "card": card.split('<details class="raw">')[0]}

    return read
