target triple = "x86_64-unknown-linux-gnu"

define internal i32 @square(i32 %x) {
  %product = mul i32 %x, %x
  ret i32 %product
}

define i32 @sum(i32 %n, i32* %step) {
entry:
  %total = alloca i32
  store i32 0, i32* %total
  br label %again
again:
  %i = phi i32 [ 0, %entry ], [ %next, %again ]
  %square = call i32 @square(i32 %i)
  %old = load i32, i32* %total
  %new = add i32 %old, %square
  store i32 %new, i32* %total
  %by = load i32, i32* %step
  %next = add i32 %i, %by
  %more = icmp slt i32 %next, %n
  br i1 %more, label %again, label %done
done:
  ret i32 %new
}
