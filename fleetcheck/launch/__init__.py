"""One launch: request -> site -> plan -> staged files -> supervised process -> result.

The process that the caller starts (`front`) only passes signals on. Its child (`keeper`) does the
work, so that someone is left to stop the harness and clean up when the front gets SIGKILL.
"""
