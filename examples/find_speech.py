"""Find the speech in a WAV file with Silero VAD, without PyTorch.

The model is one file inside the silero-vad wheel (MIT licence). Take it out without installing
the package, which would bring PyTorch along:

    pip download --no-deps silero-vad
    unzip -j silero_vad-*.whl silero_vad/data/silero_vad.jit
    python find_speech.py silero_vad.jit recording.wav
"""

import sys
import wave
from collections.abc import Iterator

import numpy as np

import minijit

RATE, CHUNK = 16_000, 512  # what the model takes
STARTS_ABOVE, ENDS_BELOW = 0.5, 0.35
SHORTEST_PAUSE, SHORTEST_SPEECH = 0.1, 0.25  # in seconds


def read_wav(path: str) -> np.ndarray:
    """One channel of float32 samples between -1 and 1, at the model's rate."""
    with wave.open(path) as file:
        channels, width, rate = file.getnchannels(), file.getsampwidth(), file.getframerate()
        data = np.frombuffer(file.readframes(file.getnframes()), np.uint8).reshape(-1, width)
    padded = np.zeros((len(data), 4), np.uint8)  # each sample becomes the top of an int32
    padded[:, 4 - width :] = data ^ 0x80 if width == 1 else data  # 8-bit samples have no sign
    samples = padded.view("<i4").reshape(-1, channels).mean(axis=1) / 2**31
    count = len(samples) * RATE // rate
    if rate != RATE and count:
        samples = np.fft.irfft(np.fft.rfft(samples), count) * count / len(samples)
    return samples.astype(np.float32)


def find_speech(model, samples: np.ndarray) -> Iterator[tuple[float, float]]:
    """The start and end, in seconds, of each stretch of speech."""
    model.reset_states()  # it remembers what it has heard from one chunk to the next
    start, end = None, 0.0
    for number, chunk in enumerate(np.pad(samples, (0, -len(samples) % CHUNK)).reshape(-1, CHUNK)):
        now = number * CHUNK / RATE
        probability = model(chunk, RATE).item()
        if probability >= (STARTS_ABOVE if start is None else ENDS_BELOW):
            start, end = now if start is None else start, now + CHUNK / RATE
        elif start is not None and now - end >= SHORTEST_PAUSE:
            yield start, end
            start = None
    if start is not None:
        yield start, end


def main(model_path: str, wav_path: str) -> None:
    try:
        model, samples = minijit.load(model_path), read_wav(wav_path)
    except (wave.Error, EOFError) as error:
        sys.exit(f"{wav_path} is not a WAV file of integer samples: {error}")
    except (minijit.Error, OSError) as error:
        sys.exit(str(error))
    for start, end in find_speech(model, samples):
        if end - start >= SHORTEST_SPEECH:
            print(f"speech from {start:.2f} s to {end:.2f} s")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        main(*sys.argv[1:])
    else:
        print(__doc__)
