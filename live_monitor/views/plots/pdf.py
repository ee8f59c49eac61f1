"""A picture as a PDF of one page. Its font is embedded as TrueType, since publishers refuse Type 3 or none."""

import io
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import font_source_sans_pro
import pydyf
import uharfbuzz as harfbuzz

from live_monitor.views.plots.shapes import DASH, Line, Point, Shape, Text

FAMILY = "Source Sans Pro"
_FONT_NAME = "/LIVMON+SourceSansPro-Regular"  # six capitals mark a subset
_EM = 1000
_BEFORE_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}


@cache
def _font() -> harfbuzz.Font:
    file = Path(font_source_sans_pro.font_files_ttf["SourceSansPro"])
    font = harfbuzz.Font(harfbuzz.Face(file.read_bytes()))
    font.scale = _EM, _EM
    return font


def _glyphs(text: str) -> list[tuple[str, int]]:
    """Each character with its glyph, which is 0 if the font lacks it."""
    return [(each, _font().get_nominal_glyph(ord(each)) or 0) for each in unicodedata.normalize("NFC", text)]


def can_show(text: str) -> bool:
    """The font has the Latin, Greek and Cyrillic alphabets."""
    return all(glyph for _, glyph in _glyphs(text))


def width_of(text: Text) -> float:
    """A character that the font lacks counts as a square, as in Chinese."""
    widths = (_font().get_glyph_h_advance(glyph) / _EM if glyph else 1 for _, glyph in _glyphs(text.text))
    return text.size * sum(widths)


def pdf(shapes: Sequence[Shape], size: Point, creator: str) -> bytes:
    """Colours are as #rrggbb. The file holds no date, so the same picture gives the same bytes."""
    document, page, opacities = pydyf.PDF(), pydyf.Stream(compress=True), pydyf.Dictionary()
    page.set_matrix(1, 0, 0, -1, 0, size[1])
    page.set_line_cap(1)
    page.set_line_join(1)
    for shape in shapes:
        page.push_state()
        if isinstance(shape, Line):
            opacities[name := f"O{shape.opacity}"] = pydyf.Dictionary({"CA": shape.opacity, "ca": shape.opacity})
            page.set_state(name)
            _draw(page, shape)
        else:
            _write(page, shape)
        page.pop_state()
    font = _embedded(document, [pair for shape in shapes if isinstance(shape, Text) for pair in _glyphs(shape.text)])
    resources = pydyf.Dictionary({"Font": pydyf.Dictionary({"F": font}), "ExtGState": opacities})
    about = {"Type": "/Page", "Parent": document.pages.reference, "MediaBox": pydyf.Array([0, 0, *size])}
    document.add_page(pydyf.Dictionary({**about, "Resources": resources, "Contents": _added(document, page)}))
    document.info["Creator"] = pydyf.String(creator)
    document.write(file := io.BytesIO(), version="1.4")
    return file.getvalue()


def _draw(page: pydyf.Stream, line: Line) -> None:
    page.set_color_rgb(*_rgb(line.colour), stroke=True)
    page.set_line_width(line.width)
    page.set_dash([DASH] * line.dashed, 0)
    page.set_color_rgb(*_rgb(line.fill or line.colour))
    page.move_to(*line.points[0])
    for point in line.points[1:]:
        page.line_to(*point)
    (page.fill_stroke_and_close if line.fill else page.stroke)()


def _write(page: pydyf.Stream, text: Text) -> None:
    page.set_color_rgb(*_rgb(text.colour))
    page.begin_text()
    page.set_font_size("F", text.size)
    page.set_text_matrix(*((0, -1, -1, 0) if text.upwards else (1, 0, 0, -1)), *text.at)
    page.move_text_to(-_BEFORE_ANCHOR[text.anchor] * width_of(text), 0)
    page.show_text("<" + "".join(f"{glyph:04x}" for _, glyph in _glyphs(text.text)) + ">")
    page.end_text()


def _rgb(colour: str) -> list[float]:
    return [part / 255 for part in bytes.fromhex(colour[1:])]


def _embedded(document: pydyf.PDF, glyphs: list[tuple[str, int]]) -> bytes:
    """A font with only these glyphs, and the table by which its text can be searched: ISO 32000-1, 9.7 to 9.10."""
    characters = {glyph: character for character, glyph in glyphs if glyph}
    wanted = harfbuzz.SubsetInput()
    wanted.glyph_set.update(set(characters))
    wanted.flags = harfbuzz.SubsetFlags.RETAIN_GIDS | harfbuzz.SubsetFlags.NOTDEF_OUTLINE
    subset = harfbuzz.subset(_font().face, wanted).blob.data
    extents = _font().get_font_extents("ltr")
    descriptor = {
        **{"Type": "/FontDescriptor", "FontName": _FONT_NAME, "Flags": 4, "ItalicAngle": 0, "StemV": 80},
        **{"Ascent": extents.ascender, "Descent": extents.descender, "CapHeight": extents.ascender},
        "FontBBox": pydyf.Array([0, extents.descender, _EM, extents.ascender]),
        "FontFile2": _added(document, pydyf.Stream([subset], {"Length1": len(subset)}, compress=True)),
    }
    font = {
        **{"Type": "/Font", "Subtype": "/CIDFontType2", "BaseFont": _FONT_NAME, "CIDToGIDMap": "/Identity"},
        "CIDSystemInfo": "<</Registry (Adobe) /Ordering (Identity) /Supplement 0>>",
        "FontDescriptor": _added(document, pydyf.Dictionary(descriptor)),
        "W": pydyf.Array(f"{glyph} [{_font().get_glyph_h_advance(glyph)}]" for glyph in characters),
    }
    to_unicode = [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Adobe-Identity-UCS def",
        "/CMapType 2 def 1 begincodespacerange <0000> <ffff> endcodespacerange",
        *(f"1 beginbfchar <{n:04x}> <{each.encode('utf-16-be').hex()}> endbfchar" for n, each in characters.items()),
        "endcmap CMapName currentdict /CMap defineresource pop end end",
    ]
    whole = {
        **{"Type": "/Font", "Subtype": "/Type0", "BaseFont": _FONT_NAME, "Encoding": "/Identity-H"},
        "DescendantFonts": pydyf.Array([_added(document, pydyf.Dictionary(font))]),
        "ToUnicode": _added(document, pydyf.Stream(to_unicode, compress=True)),
    }
    return _added(document, pydyf.Dictionary(whole))


def _added(document: pydyf.PDF, part: pydyf.Object) -> bytes:
    document.add_object(part)
    return bytes(part.reference)
