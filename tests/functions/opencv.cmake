# The target davit-opencv, which the tests and the benchmark share. Debian ships OpenCV's own CMake
# package only with all of its modules.
include_guard(GLOBAL)
find_path(OPENCV_INCLUDE opencv2/imgproc.hpp PATH_SUFFIXES opencv4 REQUIRED)
find_library(OPENCV_CORE opencv_core REQUIRED)
find_library(OPENCV_IMGPROC opencv_imgproc REQUIRED)

add_library(davit-opencv STATIC ${CMAKE_CURRENT_LIST_DIR}/opencv.cpp)
target_include_directories(davit-opencv SYSTEM PRIVATE ${OPENCV_INCLUDE})
target_link_libraries(davit-opencv PRIVATE ${OPENCV_IMGPROC} ${OPENCV_CORE})
