"""The version, in a module that imports nothing."""

VERSION = "0.4.1"
