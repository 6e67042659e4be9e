"""Reads a customer's message by rules, against that customer's orders. Pure Python: no database, network or model."""

from .reader import read_message
from .readings import Ask, HandOver, Propose, Reading, Request, ResendReceipt, Status, Thanks
from .records import Line, Order, Refund, Return, Units
