"""What models learn. A scorer is a frozen dataclass of arrays that scores codes; it knows no ids."""
