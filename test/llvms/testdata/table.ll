target triple = "nvptx64-nvidia-cuda"

@table = internal constant [4 x i64] [i64 2, i64 3, i64 5, i64 7]
@calls = internal global i64 0

define i64 @look_up(i64 %i) noinline {
  %before = atomicrmw add ptr @calls, i64 1 monotonic
  %at = getelementptr [4 x i64], ptr @table, i64 0, i64 %i
  %value = load i64, ptr %at
  %sum = add i64 %value, %before
  ret i64 %sum
}
