# Reads the model's counts and then the executed ones. Prints both, and fails if they are further
# apart than `limit` per cent.
/instructions=/ && $1 != "awkward:" {
  match($0, /instructions=[0-9]+/)
  count = substr($0, RSTART + 13, RLENGTH - 13)
  if (NR == FNR) {
    model[$1] = count
    next
  }
  error = 100 * (model[$1] - count) / count
  printf "%-17s model %7d  executed %7d  %+5.1f%%\n", $1, model[$1], count, error
  compared += 1
  failed += error > limit || error < -limit
}
END { exit failed || compared != 14 }
