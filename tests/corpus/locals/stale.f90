! A variable that is set only through the host association of a contained procedure.
subroutine host()
  integer :: first, second, third
  integer, pointer :: nowhere
  nowhere => null()
  call fill()
  nowhere = 1
  first = 0
  second = 0
  third = 0
contains
  subroutine fill()
    first = 1
    second = 2
    third = 3
  end subroutine
end subroutine

program demo
  call host()
end program
