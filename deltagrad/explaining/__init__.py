"""For students: `solution`, `derivation` (with `factors`) and `diagnosis` (with `probe`)."""
