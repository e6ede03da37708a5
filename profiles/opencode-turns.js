// Added by agentuser: tells it of each prompt, so that "agentuser turns" can list them.
import {spawn} from 'node:child_process';

const mark = (prompt) => new Promise((done) => {
  const child = spawn('agentuser', ['turns', '--mark'], {stdio: ['pipe', 'ignore', 'ignore']});
  child.on('error', done).on('close', done);
  child.stdin.on('error', () => {}).end(JSON.stringify({prompt}));
});

export const AgentuserTurns = async ({client}) => ({
  'chat.message': async ({sessionID}, {parts}) => {
    try {
      const session = await client.session.get({path: {id: sessionID}});
      // What the agent tells a subagent is no prompt of the user's.
      if (!session.data?.parentID)
        await mark(parts.find((part) => part.type == 'text' && !part.synthetic)?.text ?? '');
    } catch {}
  },
});
