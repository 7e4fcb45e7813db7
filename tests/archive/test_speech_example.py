"""The example, on a model that has Silero's methods and takes any loud chunk for speech."""

import wave

import numpy as np

from tests.support.archives import with_code
from tests.support.manual import ROOT, run_python

LOUDNESS = """class M(Module):
  def reset_states(self: __torch__.M) -> NoneType:
    return None
  def forward(self: __torch__.M, x: Tensor, sr: int) -> Tensor:
    return torch.max(torch.abs(x))
"""


def test_it_finds_the_loud_stretch_of_a_stereo_file_at_another_rate(tmp_path):
    (tmp_path / "model.pt").write_bytes(with_code(LOUDNESS).read())
    seconds = np.arange(3 * 8000) / 8000
    tone = np.sin(2000 * seconds) * (seconds > 0.97) * (seconds < 1.91)
    with wave.open(str(tmp_path / "tone.wav"), "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes((np.repeat(tone, 2) * 30_000).astype("<i2").tobytes())
    printed = run_python(ROOT / "examples/find_speech.py", "model.pt", "tone.wav", folder=tmp_path)
    assert printed == "speech from 0.96 s to 1.92 s\n"
