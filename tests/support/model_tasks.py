"""A task that is longer than a small context, and a scripted model that can do it only from what it is shown."""

import re

from support.files import write_files
from support.model_requests import count_tokens
from support.model_server import Answer, call

TASK = "Add up the amounts on the pages, one page at a time."


def write_pages(root, count):
    """Write the pages, and return the sum of their amounts."""
    amounts = {number: number * number + 7 for number in range(1, count + 1)}
    filler = "some text that does not matter " * 55
    write_files(root, {f"pages/{page}": f"{filler}\nAmount: {amount}\n" for page, amount in amounts.items()})
    return sum(amounts.values())


class Adder:
    """Has no memory of its own. It needs the task, its latest note and the latest page in each request."""

    def __init__(self, pages):
        self.pages = pages
        self.tokens_seen = 0

    def __call__(self, request):
        notes = re.findall(r"After page (\d+) the sum is (\d+)\.", "\n".join(text for _, text in request.messages))
        if not request.tools:
            return "After page {} the sum is {}.".format(*notes[-1]) if notes else "Nothing is added up yet."
        if not any(TASK in text for role, text in request.messages if role == "user"):
            return "I do not know what to do."
        page, total = map(int, notes[-1]) if notes else (0, 0)
        if notes:
            page, total = page + 1, total + int(re.search(r"Amount: (\d+)", request.outputs[-1])[1])
            self.tokens_seen += count_tokens(request.outputs[-1])
        if page == self.pages:
            return f"The total is {total}."
        note = f"After page {page} the sum is {total}."
        return Answer(note, [call("read", path=f"pages/{page + 1}")], thinking="Next.")
