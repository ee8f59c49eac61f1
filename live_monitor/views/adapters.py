"""Describe an adapter and its options."""

from live_monitor_adapters import Adapter


def describe(name: str, kind: type[Adapter]) -> list[str]:
    summary = (kind.__doc__ or "").strip().partition("\n")[0]
    lines = [f"{name}: {summary}"]
    if kind.hint:
        lines.append(f"  {kind.hint}")
    if kind.default_url:
        lines.append(f"  default URL: {kind.default_url}")
    if kind.key_variables:
        lines.append(f"  key: {' or '.join(kind.key_variables)}")
    lines.append(f"  frames: {kind.frame_ms:g} ms")
    for option, field in kind.options_type.model_fields.items():
        unset = field.is_required() or field.default in (None, "", {})
        default = (
            "" if unset else f"={str(field.default).lower() if isinstance(field.default, bool) else field.default}"
        )
        lines.append(f"  --set {option + default:<24} {field.description or ''}".rstrip())
    return lines
