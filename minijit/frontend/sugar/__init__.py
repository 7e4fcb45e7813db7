"""Sugared values. The emitter asks one for an attribute, a call or an item, never its kind."""
