"""A fictional patient, and the people and numbers around one stay."""

import string
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from typing import Any

from samples.labels import Mention

# No county has these codes, so no real person has the resident number.
UNASSIGNED_COUNTIES = ("119901", "329902", "449903", "519904")


@dataclass(frozen=True, slots=True, kw_only=True)
class Cast:
    patient: str
    given: str
    surname: str
    sex: str
    age: int
    birth_date: date
    admission_date: date
    discharge_date: date
    ids: dict[str, str]
    """By kind."""
    resident_id: str
    relative: str
    doctor: str
    checker: str
    phone: str
    address: str
    email: str
    hospital: str

    def identifiers(self) -> list[Mention]:
        return [
            Mention("patient_name", self.patient),
            Mention("relative_name", self.relative),
            Mention("staff_name", self.doctor),
            Mention("staff_name", self.checker),
            *(Mention("record_number", number) for number in self.ids.values()),
            Mention("resident_id", self.resident_id),
            Mention("phone", self.phone),
            Mention("address", self.address),
            Mention("email", self.email),
        ]


def fill_pattern(rng: Random, pattern: str) -> str:
    """`#` becomes a digit and `@` a capital letter."""
    alphabets = {"#": string.digits, "@": string.ascii_uppercase}
    return "".join(rng.choice(alphabets.get(character, character)) for character in pattern)


def with_check_digit(digits: str) -> str:
    """ISO 7064 MOD 11-2, which Chinese resident numbers use."""
    remainder = 0
    for digit in digits:
        remainder = (remainder + int(digit)) * 2 % 11
    return digits + "10X98765432"[remainder]


def invent_cast(rng: Random, language: str, prose: dict[str, Any], id_format: str) -> Cast:
    chinese = language == "zh"
    sexes = rng.choices(["male", "female"], k=4)
    surnames = rng.sample(prose["surnames"].split(), 4)
    given_names = [rng.choice(prose[f"{sex}_names"].split()) for sex in sexes]
    patient, relative, doctor, checker = (
        surname + given if chinese else f"{given} {surname}"
        for surname, given in zip(surnames, given_names, strict=True)
    )
    admission = date(2022, 1, 1) + timedelta(rng.randrange(1000))
    age = rng.randint(19, 88)
    # The birthday never falls within the stay, so one age is right on every page.
    birth = admission - timedelta(round(age * 365.25) + rng.randint(5, 320))
    sequence = 2 * rng.randrange(500) + (sexes[0] == "male")
    place = {"town": rng.choice(prose["towns"]), "street": rng.choice(prose["streets"]), "number": rng.randint(2, 480)}
    phones = ["13#0000####", "18#0000####"] if chinese else ["(2##) 555-01##", "4##-555-01##"]
    mailbox = fill_pattern(rng, "@@@####") if chinese else f"{given_names[0]}.{surnames[0]}".replace("'", "")
    ids = {kind: fill_pattern(rng, id_format) for kind in ("inpatient", "outpatient", "medical_record")}
    return Cast(
        patient=patient,
        given=given_names[0],
        surname=surnames[0],
        sex=sexes[0],
        age=age,
        birth_date=birth,
        admission_date=admission,
        discharge_date=admission + timedelta(rng.randint(3, 16)),
        ids=ids if chinese else dict.fromkeys(ids, ids["medical_record"]),
        resident_id=with_check_digit(f"{rng.choice(UNASSIGNED_COUNTIES)}{birth:%Y%m%d}{sequence:03}"),
        relative=relative,
        doctor=doctor,
        checker=checker,
        phone=fill_pattern(rng, rng.choice(phones)),
        address=rng.choice(prose["addresses"]).format(**place),
        email=f"{mailbox.lower()}@example.org",
        hospital=rng.choice(prose["hospitals"]).format(**place),
    )
