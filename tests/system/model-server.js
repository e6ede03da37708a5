// node model-server.js DIRECTORY: a scripted model behind OpenAI's, Anthropic's and Google's APIs,
// on the loopback's ports 443 (with server.key and server.crt) and 8080. It has the agent run each line of
// `script` in its shell, in turn. A line `read_file PATH` calls that tool of Gemini CLI's instead.
// It writes `results`, and adds each request to `seen` and `bodies`.
const fs = require('fs'), http = require('http'), https = require('https');
process.chdir(process.argv[2]);

const LAST_WORDS = 'The script has ended.';
const SHELLS = {
  exec_command: (cmd) => ({cmd, yield_time_ms: 30000}),
  bash: (command) => ({command, description: 'A step'}),
  Bash: (command) => ({command}),
  run_shell_command: (command) => ({command}),
};

// The next call of the shell tool, or nothing. A request for a title offers no tools.
function nextCall(tools, results) {
  const shell = (tools ?? []).find((tool) => tool.name in SHELLS);
  if (!shell) return;
  fs.writeFileSync('results', JSON.stringify(results));
  const command = fs.readFileSync('script', 'utf8').split('\n')[results.length];
  if (command?.startsWith('read_file '))
    return {name: 'read_file', input: JSON.stringify({file_path: command.slice('read_file '.length)})};
  return command && {
    id: `call_${results.length}`, name: shell.name, input: JSON.stringify(SHELLS[shell.name](command)),
  };
}

function openai({tools, input}, send) {
  const call = nextCall(tools,
    input.filter((item) => item.type == 'function_call_output').map((item) => item.output));
  const item = call
    ? {type: 'function_call', id: 'item', call_id: call.id, name: call.name, arguments: call.input}
    : {type: 'message', id: 'item', role: 'assistant', content: [{type: 'output_text', text: LAST_WORDS}]};
  send('response.created', {response: {id: 'response'}});
  send('response.output_item.done', {output_index: 0, item});
  send('response.completed', {response: {id: 'response'}});
}

function anthropic({tools, messages, model}, send) {
  const call = nextCall(tools, messages.flatMap((message) => message.content)
    .filter((block) => block.type == 'tool_result').map((block) => block.content));
  const usage = {input_tokens: 1, output_tokens: 1};
  const id = `msg_${messages.length}`;
  send('message_start', {message: {id, type: 'message', role: 'assistant', model, content: [], usage}});
  send('content_block_start', {index: 0, content_block:
    call ? {type: 'tool_use', id: call.id, name: call.name, input: {}} : {type: 'text', text: ''}});
  send('content_block_delta', {index: 0, delta:
    call ? {type: 'input_json_delta', partial_json: call.input} : {type: 'text_delta', text: LAST_WORDS}});
  send('content_block_stop', {index: 0});
  send('message_delta', {delta: {stop_reason: call ? 'tool_use' : 'end_turn'}, usage});
  send('message_stop', {});
}

function google({tools, contents}, send) {
  const call = nextCall(tools?.flatMap((tool) => tool.functionDeclarations ?? []),
    contents.flatMap((content) => content.parts).filter((part) => part.functionResponse)
      .map((part) => Object.values(part.functionResponse.response).join('\n')));
  const part = call ? {functionCall: {name: call.name, args: JSON.parse(call.input)}} : {text: LAST_WORDS};
  send(null, {candidates: [{content: {role: 'model', parts: [part]}, finishReason: 'STOP'}]});
}

// What Codex's login gets for its code. It reads the tokens, but checks no signature.
function tokens() {
  const claims = {exp: 4e9, 'https://api.openai.com/auth': {chatgpt_account_id: 'account'}};
  const token = [{alg: 'none'}, claims, 'signature']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return JSON.stringify({id_token: token, access_token: token, refresh_token: 'refresh'});
}

async function serve(request, response) {
  const {method, headers} = request, path = request.url.split('?')[0], pieces = [];
  for await (const piece of request) pieces.push(piece);
  const key = headers['x-api-key'] ?? headers['x-goog-api-key'] ?? headers.authorization;
  fs.appendFileSync('seen', JSON.stringify({method, host: headers.host, path, key}) + '\n');
  fs.appendFileSync('bodies', Buffer.concat(pieces));
  if (path == '/oauth/token')
    return response.writeHead(200, {'content-type': 'application/json'}).end(tokens());
  const api = method == 'POST' && (path.endsWith(':streamGenerateContent')
    ? google : {'/v1/responses': openai, '/v1/messages': anthropic}[path]);
  // 426 tells Codex to do without WebSockets.
  if (!api) return response.writeHead(headers.upgrade ? 426 : 404).end();
  response.writeHead(200, {'content-type': 'text/event-stream'});
  api(JSON.parse(Buffer.concat(pieces)), (type, event) =>
    response.write(type ? `event: ${type}\ndata: ${JSON.stringify({type, ...event})}\n\n`
      : `data: ${JSON.stringify(event)}\n\n`));
  response.end();
}

// An agent that exits drops its requests half-way.
const listener = (request, response) => serve(request, response).catch((error) => {
  console.error(error);
  response.destroy();
});
https.createServer({key: fs.readFileSync('server.key'), cert: fs.readFileSync('server.crt')}, listener)
  .listen(443, '127.0.0.1', () =>
    http.createServer(listener).listen(8080, '127.0.0.1', () => fs.writeFileSync('ready', '')));
