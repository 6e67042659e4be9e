"""What was written in a case, in order, a page at a time."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, QuerySet
from django.db.models.functions import JSONObject, Length
from django.http import HttpRequest

from refunds.cases.models import Case, Message, Photo, Remark
from refunds.channels.models import Post
from refunds.console.base.paging import Page, numbered_page

# A message may have 50,000 characters.
TURNS_SHOWN = 20


@dataclass(frozen=True)
class Turn:
    at: datetime
    message: Message | None = None
    remark: Remark | None = None
    post: Post | None = None


def with_photos(messages: QuerySet[Message]) -> QuerySet[Message]:
    """Each gets `pictures`, in the same query."""
    about = JSONObject(id="id", name="name", problem="problem", size=Length("jpeg"))
    return messages.annotate(pictures=ArraySubquery(Photo.objects.filter(message=OuterRef("pk")).values_list(about)))


def turns_of(request: HttpRequest, case: Case) -> Page[Any]:
    """The first page has the latest. Only a page's own text is read."""
    posts = Post.objects.filter(ticket__case=case, is_public=True).exclude(state=Post.State.OVERTAKEN)
    sources = {"message": case.messages.all(), "remark": case.remarks.all(), "post": posts.filter(remark=None)}
    every = [(at, kind, pk) for kind, rows in sources.items() for at, pk in rows.values_list("created_at", "pk")]
    page = numbered_page(request, sorted(every, key=lambda each: each[0])[::-1], TURNS_SHOWN)
    ids = {name: [pk for _at, kind, pk in page.rows if kind == name] for name in sources}
    by_remark = {each.remark_id: each for each in posts.filter(remark__in=ids["remark"])}
    turns = [Turn(each.created_at, message=each) for each in with_photos(case.messages.filter(pk__in=ids["message"]))]
    for remark in case.remarks.filter(pk__in=ids["remark"]):
        turns.append(Turn(remark.created_at, remark=remark, post=by_remark.get(remark.id)))
    turns += [Turn(each.created_at, post=each) for each in posts.filter(pk__in=ids["post"])]
    return replace(page, rows=sorted(turns, key=lambda each: each.at))
