"""Classical image analysis that engines and digital pages share. Lengths are in pixels unless said otherwise."""
