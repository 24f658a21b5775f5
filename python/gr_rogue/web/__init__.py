"""A site as a live page, and as a report in one file.

Both are the same document, whose scripts draw the JSON that `views` makes. The live page fetches each
view from `app`; a report carries them inside it.
"""
