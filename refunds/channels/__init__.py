"""Helpdesks, mailboxes and chats: what comes in from them, and what the desk tells them. Nothing here sends money."""
