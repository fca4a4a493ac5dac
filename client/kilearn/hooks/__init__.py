"""`kilearn hook`: what Claude Code and Codex run at a session's start, after a call and so on.

Start-up is most of a hook's time, so whatever a tool call does not need is imported where it is
used.
"""
