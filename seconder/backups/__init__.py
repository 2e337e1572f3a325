"""Backups: one file that restores to either kind of database, under this version or a later one."""
