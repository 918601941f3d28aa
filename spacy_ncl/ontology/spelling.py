"""Where a code's dot goes."""


def dotted(code: str, system: str = "icd10cm") -> str:
    plain = code.replace(".", "")
    place = 4 if system == "icd9cm" and plain.startswith("E") else 3
    return f"{plain[:place]}.{plain[place:]}" if len(plain) > place else plain
