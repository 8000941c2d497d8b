"""Throwaway servers, disks and terminals for the tests and the benchmarks."""
