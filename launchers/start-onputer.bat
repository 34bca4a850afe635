@echo off
rem Starts the onputer beside this file or, in a source checkout, builds it first. Arguments are passed on.
rem There are no parenthesised blocks: a folder name may hold a parenthesis.
setlocal DisableDelayedExpansion
chcp 65001 >nul
rem pushd, unlike cd, also enters a network folder.
pushd "%~dp0"
set "code=1"
if exist onputer.exe goto configure
if not exist ..\Cargo.toml goto no_program
cd ..

:configure
if not defined ONPUTER_CONFIG set "ONPUTER_CONFIG=%CD%\.onputer\config.json"
if not exist onputer.exe goto build
.\onputer.exe %*
set "code=%ERRORLEVEL%"
goto finish

:build
set "PATH=%PATH%;%USERPROFILE%\.cargo\bin"
cargo --version >nul 2>nul
if errorlevel 1 goto no_cargo
cargo run --locked --release -- %*
set "code=%ERRORLEVEL%"
goto finish

:no_program
echo onputer: onputer.exe is not beside this launcher. Extract the whole ZIP file, and start it from there. 1>&2
goto finish

:no_cargo
echo onputer: building from source needs Rust 1.95 or later, from https://rustup.rs, and the Visual Studio 1>&2
echo C++ Build Tools that its installer offers. A release archive needs neither. 1>&2

:finish
popd
if not "%code%"=="0" pause
exit /b %code%
