# At every instruction of each call to `walk`, prints what unwinding makes of its caller's registers.
break *walk
run
while $_isvoid($_exitcode)
  printf "call\n"
  set $entry = $sp
  while $sp <= $entry
    select-frame function main
    printf "caller %lx %lx %lx %lx %lx %lx %lx %lx\n", $pc, $sp, $rbx, $rbp, $r12, $r13, $r14, $r15
    select-frame 0
    stepi
  end
  continue
end
