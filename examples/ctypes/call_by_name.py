#!/usr/bin/env python3
"""Calls Davit from Python with nothing but ctypes.

    python3 examples/ctypes/call_by_name.py build/lib
    DAVIT_BACKEND=pmca python3 examples/ctypes/call_by_name.py build/lib

The argument is the folder that holds libdavit.so. Without it, the loader's own path is searched.
"""

import ctypes
import os
import sys
from ctypes import POINTER, byref, c_char_p, c_double, c_float, c_int, c_uint32, c_uint64, c_void_p


class Value(ctypes.Union):
    _fields_ = [("u64", c_uint64), ("f32", c_float), ("f64", c_double), ("pointer", c_void_p)]


class FunctionDesc(ctypes.Structure):
    _fields_ = [
        ("size", c_uint32),
        ("flags", c_uint32),
        ("name", c_char_p),
        ("signature", c_char_p),
        ("software", c_void_p),
        ("device", c_void_p),
        ("thunk", c_void_p),
        ("check", c_void_p),
    ]


class JobInfo(ctypes.Structure):
    _fields_ = [
        ("size", c_uint32),
        ("status", c_int),
        ("result", Value),
        ("backend", c_char_p),
        ("reason", c_char_p),
        ("message", c_char_p),
        ("cycles", c_uint64),
    ]


class DavitError(Exception):
    pass


class Davit:
    def __init__(self, folder: str) -> None:
        self.library = ctypes.CDLL(os.path.join(folder, "libdavit.so"))
        self.library.davit_last_error.restype = c_char_p
        # Loading this registers the standard functions.
        self.functions = ctypes.CDLL(os.path.join(folder, "libdavit-functions.so"))

    def check(self, status: int) -> None:
        if status != 0:
            raise DavitError(self.library.davit_last_error().decode())

    def register(self, name: str, signature: str, software: c_void_p) -> None:
        size = ctypes.sizeof(FunctionDesc)
        desc = FunctionDesc(size, 0, name.encode(), signature.encode(), software)
        self.check(self.library.davit_function_register(byref(desc), None))

    def call(self, name: str, *arguments: Value) -> JobInfo:
        values = (Value * len(arguments))(*arguments)
        self.check(self.library.davit_call_by_name(name.encode(), values, len(values), None))
        info = JobInfo(ctypes.sizeof(JobInfo))
        self.check(self.library.davit_last_call(byref(info)))
        return info


def integer(number: int) -> Value:
    return Value(u64=number)


def buffer(array: "ctypes.Array[c_float]") -> Value:
    return Value(pointer=ctypes.addressof(array))


def multiply(davit: Davit) -> None:
    """A standard function, on Python's own buffers."""
    a = (c_float * 4)(1, 2, 3, 4)
    b = (c_float * 4)(5, 6, 7, 8)
    c = (c_float * 4)()
    two = integer(2)
    alpha, beta = Value(f32=1), Value(f32=0)
    job = davit.call(
        "davit.sgemm", two, two, two, alpha, buffer(a), two, buffer(b), two, beta, buffer(c), two
    )
    print(f"product {list(c)} on {job.backend.decode()}")


def average(davit: Davit) -> None:
    """A function written in Python. No device can run it, so it runs on the host."""
    prototype = ctypes.CFUNCTYPE(c_double, POINTER(c_float), c_uint64)
    mean = prototype(lambda data, count: sum(data[:count]) / count)  # must outlive its last call
    davit.register("mean", "f64(in f32 data[n], size n)", ctypes.cast(mean, c_void_p))
    samples = (c_float * 3)(1, 2, 6)
    job = davit.call("mean", buffer(samples), integer(len(samples)))
    print(f"mean {job.result.f64} on {job.backend.decode()}")


def main() -> None:
    try:
        davit = Davit(sys.argv[1] if len(sys.argv) > 1 else "")
        multiply(davit)
        average(davit)
    except OSError as error:
        sys.exit(f"davit: {error}. Give the folder of libdavit.so as the argument.")
    except DavitError as error:
        sys.exit(f"davit: {error}")


if __name__ == "__main__":
    main()
