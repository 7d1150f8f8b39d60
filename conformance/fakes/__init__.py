"""The fake harnesses: one program that answers to four names.

`rig/bundle.py` packs these modules into one file, which any user can run, also in a container.
They use only the standard library, as of Python 3.8, and import little: they start once a launch.
"""
