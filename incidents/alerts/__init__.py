"""Alerts from monitors, and the incidents that they open."""
