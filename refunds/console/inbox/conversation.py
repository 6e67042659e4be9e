"""Everything that was written in a case, in order."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, QuerySet
from django.db.models.functions import JSONObject, Length

from refunds.cases.models import Case, Message, Photo, Remark
from refunds.channels.models import Post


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


def turns_of(case: Case) -> list[Turn]:
    posts = list(Post.objects.filter(ticket__case=case, is_public=True).exclude(state=Post.State.OVERTAKEN))
    by_remark = {each.remark_id: each for each in posts}
    turns = [Turn(each.created_at, message=each) for each in with_photos(case.messages.all())]
    turns += [Turn(each.created_at, remark=each, post=by_remark.get(each.id)) for each in case.remarks.all()]
    turns += [Turn(each.created_at, post=each) for each in posts if each.remark_id is None]
    return sorted(turns, key=lambda each: each.at)
