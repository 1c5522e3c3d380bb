"""Random streams keyed by run seed, agent and purpose.

A stream is one 64-bit counter, and a draw is the SplitMix64 hash of its next value. What one
stream yields never depends on how often another was used, and many can be drawn side by side.
"""

import zlib

import numpy as np

from mesa_learners.jit.compiling import rule

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
SPLIT_BITS = 24  # As many as single precision holds.


@rule
def advance(stream: np.uint64) -> np.uint64:
    """Return the stream's next position."""
    return stream + _INCREMENT


@rule
def random_bits(stream: np.uint64) -> np.uint64:
    """Return the 64 random bits at a position of a stream."""
    bits = (stream ^ (stream >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def uniform(stream: np.uint64) -> float:
    """Return the number in [0, 1) at a position of a stream."""
    return np.int64(random_bits(stream) >> np.uint64(11)) * 2.0**-53


@rule
def split_bits(stream: np.uint64) -> tuple[np.int32, np.int32]:
    """Return two independent numbers of `SPLIT_BITS` bits, for the price of one hash."""
    bits = random_bits(stream)
    return np.int32(bits >> np.uint64(64 - SPLIT_BITS)), np.int32(
        bits & np.uint64(2**SPLIT_BITS - 1)
    )


@rule
def remixed_bits(stream: np.uint64) -> np.uint64:
    """Return 32 bits that are as good as independent of either half of `split_bits`."""
    return random_bits(stream) * _INCREMENT >> np.uint64(32)


@rule
def fraction_of(bits: np.int32) -> np.float32:
    """Return the number in [0, 1) that one half of `split_bits` stands for."""
    return np.float32(bits) * np.float32(2.0**-SPLIT_BITS)


@rule
def uniform_pair(stream: np.uint64) -> tuple[np.float32, np.float32]:
    """Return two independent single-precision numbers in [0, 1)."""
    high, low = split_bits(stream)
    return fraction_of(high), fraction_of(low)


@rule
def keyed_stream(run_seed: int, agent: int, purpose: int) -> np.uint64:
    """Return the start of the stream for one purpose of one agent in one run."""
    stream = random_bits(advance(np.uint64(run_seed)))
    stream = random_bits(advance(stream ^ np.uint64(agent)))
    return random_bits(advance(stream ^ np.uint64(purpose)))


def purpose_key(purpose: str) -> int:
    """Return the number that stands for a named purpose in compiled code."""
    return zlib.crc32(purpose.encode())


def stream_for(run_seed: int, agent: int, purpose: str) -> np.uint64:
    """Return the start of a stream, for compiled code to draw from."""
    return np.uint64(keyed_stream(run_seed, agent, purpose_key(purpose)))


def generator_for(run_seed: int, agent: int, purpose: str) -> np.random.Generator:
    """Return a NumPy generator keyed like a stream, for draws made in Python."""
    return np.random.default_rng([run_seed, agent, purpose_key(purpose)])
