"""Which layout a table has, judged from its sample. Where two are plausible, the user chooses."""
