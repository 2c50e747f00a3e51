"""What models learn. A scorer is a frozen dataclass of arrays that scores row numbers; it knows no ids."""
