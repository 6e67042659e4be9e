"""Requests to an address that the operator did not choose: a webhook's, a Slack alert's, a shop's or a photo's."""
