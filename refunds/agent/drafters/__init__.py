"""The built-in drafters: one by rules, one by a language model. Both act only through the tools."""
