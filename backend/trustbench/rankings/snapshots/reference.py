"""How to cite a snapshot."""

from trustbench.rankings.schemas import Imprint
from trustbench.rankings.snapshots.schemas import Reference

_AUTHOR = "trustbench contributors"
_TEX = str.maketrans(
    {
        **{special: f"\\{special}" for special in "#$%&_"},
        # BibTeX counts even an escaped brace, so one alone would end the entry.
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "“": "``",
        "”": "''",
    }
)


def reference(id_: str, imprint: Imprint, site_url: str) -> Reference:
    url, day = f"{site_url}/snapshots/{id_}", imprint.date
    note = f"Figures of {day.day} {day:%B %Y}. Data: {'; '.join(imprint.credit)}"
    fields = {
        "author": f"{{{_AUTHOR}}}",
        "title": f"{{{imprint.title.translate(_TEX)}}}",
        "year": day.year,
        "howpublished": f"\\url{{{url}}}",
        "note": note.translate(_TEX),
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return Reference(
        id=id_,
        url=url,
        text=f"{_AUTHOR}. “{imprint.title}”. {note}. {url}",
        bibtex=f"@misc{{trustbench-{id_[:8]},\n{lines}}}",
    )
